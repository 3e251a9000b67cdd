"""The scenario files that ``crnsim new`` writes."""
