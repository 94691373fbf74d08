"""Getting a machine ready (`zsoc prepare`), and finding out why it is not (`zsoc doctor`)."""
