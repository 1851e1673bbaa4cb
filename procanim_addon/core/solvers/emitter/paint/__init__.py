"""The colour and the UV that particles take from their birthplace."""
