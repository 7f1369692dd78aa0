"""Files in, `Domains` out: tables, images, archives, downloads, backbones, and the checks."""
