---
# Source: shop/crds/carts.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: carts.shop.example.com
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Cart, plural: carts}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# Source: shop/templates/ingress.yaml
---
# Source: shop/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop
  namespace: production
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shop-reader
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
# Source: shop/templates/web.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  debug: "no"
  motd: |
    Welcome
    ---
    to the shop
---
apiVersion: v1
kind: Secret
metadata:
  name: database
stringData:
  user: shop
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: NodePort
  selector: {app: web}
  ports:
    - {port: 80, nodePort: 30080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: production
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app: web}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: shop
      automountServiceAccountToken: no
      containers:
        - {name: web, image: "example.com/shop:1.2"}
      volumes:
        - name: settings
          configMap: {name: settings, defaultMode: 0644}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: shop.example.com/v1, kind: Cart, metadata: {name: first}, spec: {items: 3}}
  - {apiVersion: shop.example.com/v1, kind: Cart, metadata: {name: second}, spec: {items: 0}}
