name: Cozystack
secretKinds:
  - tenantsecrets.core.cozystack.io
facades:
  - {resource: tenants.apps.cozystack.io, storedAs: helmreleases.helm.toolkit.fluxcd.io, prefix: tenant-}
