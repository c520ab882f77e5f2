# An overlay that lets GPU machines join. Neither connection is encrypted, so the address must be a VPN's.
services:
  postgres:
    ports: ["${SEQUESTER_PRIVATE_ADDRESS:?the address of this server in the VPN}:5432:5432"]
  redis:
    ports: ["${SEQUESTER_PRIVATE_ADDRESS:?the address of this server in the VPN}:6379:6379"]
