"""Each view says once which runs it needs and what it shows. The dashboard, the site and the gallery all ask it."""
