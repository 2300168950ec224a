# Containers and other guests, through the daemon that the machine is set up to use.
docker: &docker # not -H or --context
  forms:
    - flags: -v --version
      requires: [-v --version]
    - commands: [container list, container ls, image list, image ls, images, network ls, node ls, ps, service ls,
        service ps, stack ls, stack ps, volume ls]
      flags: -a -l -q -s --all --digests --latest --no-trunc --quiet --size
      options: {text: -f --filter, list-format: --format, number: -n --last}
      operands: word?
    - commands: [container logs, logs, service logs] # not -f
      flags: -t --timestamps
      options: {name: -n --tail, time: --since --until}
      operands: name
    - commands: [container stats, stats]
      flags: -a --all --no-stream --no-trunc
      options: {list-format: --format}
      requires: [--no-stream]
      operands: name...
    - commands: [info, system df, system info, version]
      flags: -v --verbose
      options: {list-format: -f --format}
    - commands: [container inspect, image inspect, inspect]
      options: {inspect-format: -f --format}
      requires: [-f --format]
      operands: word word...
    # Further operands of top are options for ps.
    - commands: [container port, container top, diff, network inspect, port, top]
      operands: name
    - commands: [compose images, compose ls, compose ps, compose top, compose version]
      flags: -a -q --all --quiet --services
      operands: name...
    - commands: [compose]
      options: {compose-file: -f --file, name: -p --project-name}
      operands: (images|ps|top)
    - commands: [compose logs]
      flags: -t --no-color --timestamps
      options: {name: -n --tail, time: --since --until}
      operands: name...
podman: *docker
docker-compose:
  forms:
    - commands: [images, ps, top, version]
      operands: name...
lxc: &lxd
  forms:
    - commands: [image list, list, network list, storage list, version]
incus: *lxd
machinectl:
  forms:
    - commands: [list, list-images]
crictl:
  style: words
  forms:
    - commands: [images, pods, ps, version]
      flags: -a -q --all
    - commands: [logs]
      options: {number: --tail}
      operands: name
kubectl: # not secrets or configmaps, nor describe or -o yaml, which show environments
  options: {kube-name: -n --namespace}
  forms:
    - commands: [get]
      flags: -A --all-namespaces --no-headers --show-labels
      options: {(name|wide): -o --output, text: -l --field-selector --selector, kube-order: --sort-by}
      operands: kube-resource kube-name...
    - commands: [logs]
      flags: -p --all-containers --previous --timestamps
      options: {name: -c --container --since --tail, text: -l --selector}
      operands: word? kube-name?
    - commands: [top node, top nodes, top pod, top pods]
      flags: -A --all-namespaces --containers
      options: {name: --sort-by}
      operands: kube-name?
    - commands: [describe node, describe nodes]
      operands: kube-name?
    - commands: [api-resources, cluster-info, config current-context, version]
      flags: --client
lxc-ls:
  flags: -1 -f --active --fancy --running --stopped
lxc-info: # not -c, which shows the environment among other settings
  flags: -H -i -p -S -s
  options: {name: -n --name}
  operands: name?
virsh: # its operands may be read as further commands, so they must be plain
  forms:
    - commands: [domblklist, domiflist, dominfo, domstate, list, net-list, nodeinfo, pool-list, snapshot-list, version]
      flags: --all
      operands: name?
