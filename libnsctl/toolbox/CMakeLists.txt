# The calls behind the commands: check, delete, explain, fence, orphans and unstick.
nsctl_add_library(toolbox nsctl::controller)
nsctl_add_layer(tools SEES client controller toolbox base kube policy engine deletion)
