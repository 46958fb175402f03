from support.live import live, mariadb, postgres  # noqa: F401
