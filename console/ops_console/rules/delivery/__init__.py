"""Getting findings, notices and reports out. A parcel has one delivery for each of its destinations."""
