apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - services.yaml
  - statefulset.yaml
# Name the image as your cluster pulls it.
images:
  - name: rtid
    newName: rtid
    newTag: local
