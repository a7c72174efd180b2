"""Reports: the results as objects, and as JSON, CSV and HTML in a folder."""
