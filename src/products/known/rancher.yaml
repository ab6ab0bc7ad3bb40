name: Rancher
secretKinds:
  - authconfigs.management.cattle.io
  - clusterregistrationtokens.management.cattle.io
  - kubeconfigs.ext.cattle.io
  - samltokens.management.cattle.io
  - tokens.ext.cattle.io
  - tokens.management.cattle.io
  - users.management.cattle.io
finalizers:
  - name: "controller.cattle.io/*"
    controller: Rancher
    users: ["system:serviceaccount:cattle-system:rancher", "system:serviceaccount:cattle-system:cattle"]
    programs: ["rancher"]
    leaks: role bindings and other objects that Rancher made for it
    source: https://github.com/rancher/norman/blob/HEAD/lifecycle/object.go
  - name: "clusterscoped.controller.cattle.io/*"
    controller: Rancher
    users: ["system:serviceaccount:cattle-system:rancher", "system:serviceaccount:cattle-system:cattle"]
    programs: ["rancher"]
    leaks: role bindings and other objects that Rancher made for it in a downstream cluster
    source: https://github.com/rancher/norman/blob/HEAD/lifecycle/object.go
  - name: "wrangler.cattle.io/*"
    controller: Rancher, or another program built on its Wrangler library
    users:
      - "system:serviceaccount:cattle-system:rancher"
      - "system:serviceaccount:cattle-system:cattle"
      - "*:fleet-controller"
      - "system:k3s-supervisor"
      - "system:rke2-supervisor"
    leaks: whatever was created for it by the handler that the finalizer names
    source: https://github.com/rancher/wrangler/blob/HEAD/pkg/generic/remove.go
  - name: fleet.cattle.io/gitrepo-finalizer
    controller: Fleet
    users: ["system:serviceaccount:cattle-fleet-system:gitjob", "system:serviceaccount:*:fleet-controller"]
    programs: ["fleetcontroller"]
    leaks: the repository's Bundles, and everything that they deployed
    source: https://github.com/rancher/fleet/blob/HEAD/internal/cmd/controller/finalize/finalize.go
  - name: fleet.cattle.io/bundle-finalizer
    controller: Fleet
    users: ["system:serviceaccount:cattle-fleet-system:gitjob", "system:serviceaccount:*:fleet-controller"]
    programs: ["fleetcontroller"]
    leaks: the Bundle's deployments on each target cluster
    source: https://github.com/rancher/fleet/blob/HEAD/internal/cmd/controller/finalize/finalize.go
  - name: fleet.cattle.io/bundle-deployment-finalizer
    controller: Fleet
    users: ["system:serviceaccount:cattle-fleet-system:gitjob", "system:serviceaccount:*:fleet-controller"]
    programs: ["fleetcontroller"]
    leaks: the deployment's stored Content object
    source: https://github.com/rancher/fleet/blob/HEAD/internal/cmd/controller/finalize/finalize.go
