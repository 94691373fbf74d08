"""Pictures in: image messages, files, folders and videos, all as RGB."""
