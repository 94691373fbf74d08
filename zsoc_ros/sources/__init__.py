"""Pictures in: image messages, files, folders, videos and bags, all as RGB."""
