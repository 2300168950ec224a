# Ceph. Not auth, config dump, config-key or orch ls, which show keys, nor -m, -o or -w.
ceph:
  style: words
  options: {(json|json-pretty|plain): -f --format}
  forms:
    - flags: -s -v --status --version
      requires: [-s -v --status --version]
    - commands: [balancer status, crash ls, crash ls-new, crash stat, device ls, df, df detail, features, fs dump,
        fs ls, fsid, health, health detail, mds stat, mgr module ls, mgr services, mgr stat, mon dump, mon stat,
        orch device ls, orch host ls, orch ps, orch status, osd blocked-by, osd blocklist ls,
        osd crush class ls, osd crush dump, osd crush rule dump, osd crush rule ls, osd crush tree, osd df,
        osd df tree, osd dump, osd ls, osd lspools, osd perf, osd pool autoscale-status, osd pool ls,
        osd pool ls detail, osd stat, osd tree, osd utilization, osd versions, pg stat, progress, quorum_status,
        status, time-sync-status, version, versions]
    - commands: [crash info, fs status, osd find, osd metadata, osd ok-to-stop, osd pool get,
        osd pool get-quota, osd pool stats, osd safe-to-destroy, osd status, osd tree, pg dump, pg dump_stuck,
        pg ls, pg ls-by-osd, pg ls-by-pool, pg map]
      operands: name...
    - commands: [log last] # other words would be written to the log
      operands: number?
    - commands: [pg]
      operands: pg (query|list_unfound)
rbd:
  options: {name: -p --format --pool}
  forms:
    - commands: [children, du, info, list, lock ls, ls, pool stats, showmapped, snap list, snap ls, status, trash ls]
      flags: -l --long
      operands: word?
rados:
  style: words
  options: {name: -p --pool}
  forms:
    - commands: [df, lspools]
    - commands: [list-inconsistent-obj, list-inconsistent-pg]
      operands: name
ceph-volume: # not lvm list, which shows the lockbox secret of an encrypted OSD
  forms:
    - commands: [inventory]
