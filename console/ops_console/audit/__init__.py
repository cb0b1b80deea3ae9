"""Looking back: replay, calibration, labellers, the monthly series and backups."""
