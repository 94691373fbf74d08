"""Files, folders, the cache, progress and the process: what every other package leans on."""
