"""The words of the course: lessons, glossary, and the paper's published figures."""
