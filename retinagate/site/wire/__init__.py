"""The signed and encrypted messages of a site. Nothing here touches a store or a broker."""
