"""Microsoft Fabric: its REST API, the Warehouse, jobs, Eventhouse, and the items that Grifo generates."""
