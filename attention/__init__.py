"""The rate-coded model of visual attention: retina, V1, V4/IT, PFC and FEF."""
