"""Why a row scored as it did: worked out while scoring, and put into words later."""
