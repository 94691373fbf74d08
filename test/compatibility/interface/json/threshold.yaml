distance: [number]
method: [string]
