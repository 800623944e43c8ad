package plugin

import "strings"

// coreNames are the plugins that come with ansible-core. With them a name can
// be told from a misspelling on a machine that has no Python.
var coreNames = map[Kind][]string{
	Module: strings.Fields(`
		add_host apt apt_key apt_repository assemble assert blockinfile command copy cron deb822_repository
		debconf debug dnf dnf5 dpkg_selections expect fail fetch file find gather_facts get_url getent git group
		group_by hostname import_playbook import_role import_tasks include_role include_tasks include_vars
		iptables known_hosts lineinfile meta package package_facts pause ping pip raw replace rpm_key script
		service service_facts set_fact set_stats setup shell slurp stat subversion systemd systemd_service
		sysvinit tempfile template unarchive uri user validate_argument_spec wait_for wait_for_connection
		yum_repository mount_facts yum`),
	Lookup: strings.Fields(`
		config csvfile dict env file fileglob first_found indexed_items ini inventory_hostnames items lines list
		nested password pipe random_choice sequence subelements template together unvault url varnames vars`),
	Filter: strings.Fields(`
		b64decode b64encode basename bool checksum combinations combine comment commonpath dict2items difference
		dirname expanduser expandvars extract fileglob flatten from_json from_yaml from_yaml_all hash
		human_readable human_to_bytes intersect items2dict log mandatory md5 normpath password_hash path_join
		permutations pow product quote random realpath regex_escape regex_findall regex_replace regex_search
		rekey_on_member relpath root sha1 shuffle split splitext strftime subelements symmetric_difference ternary
		to_datetime to_json to_nice_json to_nice_yaml to_uuid to_yaml type_debug union unique unvault urldecode
		urlsplit vault win_basename win_dirname win_splitdrive zip zip_longest`),
	Test: strings.Fields(`
		abs all any change changed contains directory exists failed failure falsy file finished is_abs is_dir
		is_file is_link is_mount is_same_file isnan issubset issuperset link link_exists match mount nan reachable
		regex same_file search skip skipped started subset succeeded success successful superset truthy
		unreachable uri url urn timedout vaulted_file vault_encrypted version version_compare`),
}
