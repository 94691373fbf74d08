distance: [number]
estimated_tnr: [number]
estimated_tpr: [number]
method: [string]
