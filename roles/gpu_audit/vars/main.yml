---
__gpu_audit_inputs:
  datacenter: "{{ gpu_audit_datacenter }}"
  cluster: "{{ gpu_audit_cluster }}"
  clusters: "{{ gpu_audit_clusters }}"
  discover: "{{ gpu_audit_discover }}"
  check_license: "{{ gpu_audit_check_license }}"
  skip: "{{ gpu_audit_skip }}"
  fail_on: "{{ gpu_audit_fail_on }}"
  fail_on_unexamined: "{{ gpu_audit_fail_on_unexamined }}"
  dest: "{{ gpu_audit_dest }}"
  formats: "{{ gpu_audit_formats }}"
  name: "{{ gpu_audit_name }}"
__gpu_audit_declared: >-
  {{ query('ansible.builtin.varnames', '^(gpu_report_profiles|gpu_vm_class_classes|gpu_namespace_namespaces)$',
  '^(tkg_gpu_cluster|gpu_operator|kubeflow)_clusters$', '^vsan_storage_(policies|services)$') }}
# The variables are looked up by name, because default() would drop a whole variable if one secret in it is undefined.
__gpu_audit_site: "{{ dict(__gpu_audit_declared | zip(query('ansible.builtin.vars', *__gpu_audit_declared))) }}"
