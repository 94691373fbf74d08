"""The benchmark of Bendou et al. (2024), Sections 5 to 8. `job.run_benchmark` runs it."""
