package tools

import (
	"cmp"
	"context"
	"net/http"
	"regexp"

	"interlock/internal/plan"
)

var createTools = []*tool{
	act[createVM](Definition{
		Name: "create_vm", Title: "Create a VM",
		Description: "Create a VM to install from an ISO, by default with an empty 32G disk, 2G of memory and net0 on vmbr0. " +
			"For a ready system use clone_guest. Returns its vmid.",
	}),
	act[createContainer](Definition{
		Name: "create_container", Title: "Create a container",
		Description: "Create an unprivileged container from an OS template, by default with an 8G disk, 512M of memory and DHCP on vmbr0. " +
			"set takes net0, ssh-public-keys, password and more. For a VM use create_vm. Returns its vmid.",
	}),
	act[cloneGuest](Definition{
		Name: "clone_guest", Title: "Clone a guest",
		Description: "Copy a template, VM or container to a new, stopped guest: the quick way to a working system. " +
			"Set cloud-init with update_guest, then start_guest. Returns the new vmid.",
	}),
}

// blueprint is what create_vm and create_container share.
type blueprint struct {
	Node string `json:"node" about:"Where to put it."`
	Name string `json:"name,omitzero" about:"Host name."`
	newGuest
	Cores    int      `json:"cores,omitzero" about:"Default 1." min:"1" max:"1024"`
	Memory   size     `json:"memory,omitzero" about:"Like 1.5G."`
	DiskSize size     `json:"disk_size,omitzero" about:"Like 20G."`
	Storage  string   `json:"storage,omitzero" about:"Default: the roomiest."`
	Start    bool     `json:"start,omitzero" about:"Start it after."`
	Set      settings `json:"set,omitempty" about:"More settings, like tags or pool."`
	inCluster
}

func (a *blueprint) prepare(c *Catalog) error {
	return cmp.Or(a.Set.prepare(), checkVolume("storage", a.Storage), a.inCluster.prepare(c))
}

// create builds the request from the parameters that the type of guest needs,
// given the storage of its disk.
func (a *blueprint) create(ctx context.Context, scope plan.Scope, t plan.GuestType, own func(storage string) plan.Params) (plan.Operation, error) {
	inventory, err := a.inventory(ctx, a.Node)
	if err != nil {
		return plan.Operation{}, err
	}
	storage, err := chooseStorage(inventory, a.Node, a.Storage, diskContent(t))
	if err != nil {
		return plan.Operation{}, err
	}
	vmid, err := a.chooseVMID(ctx, a.view, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	params := own(storage)
	params["vmid"], params[nameKey(t)] = number(vmid), text(a.Name)
	params["cores"], params["start"] = number(cmp.Or(a.Cores, 1)), flag(a.Start)
	return a.request(http.MethodPost, "/nodes/"+a.Node+"/"+string(t), a.Set.over(params, t)), nil
}

// A comma or an equals sign would add options to the drive that names the volume.
var volumeSyntax = regexp.MustCompile(`^[^,=\x00-\x1f]*$`)

func checkVolume(argument, volume string) error {
	if !volumeSyntax.MatchString(volume) {
		return invalid("Argument %q must not hold a comma, an equals sign or a control character.", argument)
	}
	return nil
}

type createVM struct {
	blueprint
	ISO string `json:"iso,omitzero" about:"A volid from list_storage_content."`
}

func (a *createVM) prepare(c *Catalog) error {
	return cmp.Or(checkVolume("iso", a.ISO), a.blueprint.prepare(c))
}

func (a *createVM) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	return a.create(ctx, scope, plan.VM, func(storage string) plan.Params {
		params := plan.Params{
			"memory": number(cmp.Or(a.Memory, 2*gibibyte).mebibytes()),
			"ostype": text("l26"),
			"cpu":    text("x86-64-v2-AES"), // the API's own default, kvm64, cannot boot RHEL 9
			"agent":  text("1"),
			"net0":   text("virtio,bridge=vmbr0"),
			"scsihw": text("virtio-scsi-single"),
			"scsi0":  text(cmp.Or(a.DiskSize, 32*gibibyte).allocation(storage)),
		}
		if a.ISO != "" {
			// The disk comes first, so that the installer runs only while it is empty.
			params["ide2"], params["boot"] = text(a.ISO+",media=cdrom"), text("order=scsi0;ide2")
		}
		return params
	})
}

type createContainer struct {
	Template string `json:"template" about:"A volid from list_storage_content."`
	blueprint
}

func (a *createContainer) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	return a.create(ctx, scope, plan.Container, func(storage string) plan.Params {
		return plan.Params{
			"ostemplate":   text(a.Template),
			"unprivileged": flag(true),        // Proxmox 8 would default to privileged
			"features":     text("nesting=1"), // current versions of systemd need it
			"memory":       number(cmp.Or(a.Memory, 512*mebibyte).mebibytes()),
			"net0":         text("name=eth0,bridge=vmbr0,ip=dhcp"),
			"rootfs":       text(cmp.Or(a.DiskSize, 8*gibibyte).allocation(storage)),
		}
	})
}

type cloneGuest struct {
	oneGuest
	newGuest
	Name    string `json:"name,omitzero" about:"Host name."`
	ToNode  string `json:"to_node,omitzero" about:"Needs shared storage."`
	Full    bool   `json:"full,omitzero" about:"Copy, not link, the disks."`
	Storage string `json:"storage,omitzero" about:"For the disks; implies full."`
	Pool    string `json:"pool,omitzero" about:"Pool to join."`
}

func (a *cloneGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	source, err := a.lookUp(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	vmid, err := a.chooseVMID(ctx, a.view, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	params := plan.Params{"newid": number(vmid), nameKey(source.Type): text(a.Name), "pool": text(a.Pool)}
	if a.ToNode != source.Node {
		params["target"] = text(a.ToNode)
	}
	if a.Full || a.Storage != "" || !source.Config.On("template") {
		params["full"], params["storage"] = flag(true), text(cmp.Or(a.Storage, soleStorage(source.Config)))
	}
	return a.request(http.MethodPost, source.Ref().Path()+"/clone", params), nil
}
