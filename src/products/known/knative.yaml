name: Knative
finalizers:
  - name: routes.serving.knative.dev
    controller: Knative Serving
    users: ["system:serviceaccount:knative-serving:controller"]
    leaks: Revisions that are kept because they still seem to have a route
    source: https://github.com/knative/serving/blob/HEAD/pkg/reconciler/labeler/labeler.go
  - name: domainmappings.serving.knative.dev
    controller: Knative Serving
    users: ["system:serviceaccount:knative-serving:controller"]
    leaks: the claim on the domain name
    source: https://github.com/knative/serving/blob/HEAD/pkg/client/injection/reconciler/serving/v1beta1/domainmapping/controller.go
  - name: ingresses.networking.internal.knative.dev
    controller: Knative's networking layer
    users: ["system:serviceaccount:knative-serving:controller", "system:serviceaccount:*:net-kourier"]
    leaks: the route's settings in the shared gateway
    source: https://github.com/knative-extensions/net-kourier/blob/HEAD/vendor/knative.dev/networking/pkg/client/injection/reconciler/networking/v1alpha1/ingress/controller.go
