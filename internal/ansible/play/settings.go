package play

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/ansible/vault"
)

// Settings are the parts of Ansible's configuration that change what a role means.
type Settings struct {
	// Root is the project's directory, and the base of relative paths. Files
	// below it, and below the roles and playbooks in use, are read only once.
	Root string
	// RolesPath and CollectionsPath are searched in order.
	RolesPath, CollectionsPath []string
	// PluginPaths holds the configured directories of Python plugins by kind:
	// "library", "module_utils", and "filter_plugins" and its kin.
	PluginPaths map[string][]string
	// HashMerge is hash_behaviour=merge.
	HashMerge bool
	// Native is jinja2_native.
	Native bool
	// ForceHandlers is force_handlers, for a play that does not say.
	ForceHandlers bool
	// Extensions is jinja2_extensions.
	Extensions []string
	// Gathering is "implicit" (or empty), "explicit" or "smart".
	Gathering string
	// Managed is the value of ansible_managed, if not Ansible's default.
	Managed string
	// Inventory is the file or directory that ANSIBLE_INVENTORY names, if any.
	Inventory string
	// Vault holds the password files for Ansible Vault.
	Vault vault.Keyring
	// Executable is the shell module's shell, if not /bin/sh.
	Executable string
	// TaskTimeout, NoLog, Diff and Become stand for the keywords of a task that does not have them.
	TaskTimeout         int64
	NoLog, Diff, Become bool
	// Tags and SkipTags are added to a run's own.
	Tags, SkipTags []string
	// PrivateRoleVars is private_role_vars=true, and PublicRoleVars is =false, which reaches include_role too.
	PrivateRoleVars, PublicRoleVars bool
	// AllowMissingHandler is error_on_missing_handler=false, and NoFactVars is inject_facts_as_vars=false.
	AllowMissingHandler, NoFactVars bool
	// AllowRepeatedKeys is duplicate_dict_key=ignore.
	AllowRepeatedKeys bool
	// HostMismatch is host_pattern_mismatch: "warning" (or empty), "error" or "ignore".
	HostMismatch string
	// ConfigFile is the ansible.cfg that was read, if any.
	ConfigFile string
}

// LoadSettings reads the ANSIBLE_* environment variables and the first
// ansible.cfg of: $ANSIBLE_CONFIG, root, ~/.ansible.cfg and /etc/ansible.
// It refuses a setting that would change what a role means, and that reeve cannot follow.
func LoadSettings(root string) (Settings, error) { return LoadSettingsWith(root, nil) }

// LoadSettingsWith is [LoadSettings] with values for variables that the environment lacks.
func LoadSettingsWith(root string, unlessSet map[string]string) (Settings, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Settings{}, err
	}
	c, err := readConfig(root, unlessSet)
	if err != nil {
		return Settings{}, err
	}
	s := Settings{
		Root: root, ConfigFile: c.file,
		RolesPath: c.paths("~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles",
			"ANSIBLE_ROLES_PATH", "roles_path"),
		CollectionsPath: c.paths("~/.ansible/collections:/usr/share/ansible/collections",
			"ANSIBLE_COLLECTIONS_PATH", "ANSIBLE_COLLECTIONS_PATHS", "collections_path", "collections_paths"),
		PluginPaths:         c.pluginPaths(),
		Inventory:           c.get("ANSIBLE_INVENTORY").path(),
		Vault:               c.keyring(),
		Managed:             c.get("ansible_managed").text,
		Executable:          c.get("ANSIBLE_EXECUTABLE", "executable").text,
		Extensions:          c.get("ANSIBLE_JINJA2_EXTENSIONS", "jinja2_extensions").list(),
		Tags:                c.get("ANSIBLE_RUN_TAGS", "tags.run").list(),
		SkipTags:            c.get("ANSIBLE_SKIP_TAGS", "tags.skip").list(),
		Native:              c.get("ANSIBLE_JINJA2_NATIVE", "jinja2_native").isOn(),
		ForceHandlers:       c.get("ANSIBLE_FORCE_HANDLERS", "force_handlers").isOn(),
		PrivateRoleVars:     c.get("ANSIBLE_PRIVATE_ROLE_VARS", "private_role_vars").isOn(),
		PublicRoleVars:      c.get("ANSIBLE_PRIVATE_ROLE_VARS", "private_role_vars").isOff(),
		NoLog:               c.get("ANSIBLE_NO_LOG", "no_log").isOn(),
		Diff:                c.get("ANSIBLE_DIFF_ALWAYS", "diff.always").isOn(),
		Become:              c.get("ANSIBLE_BECOME", "privilege_escalation.become").isOn(),
		AllowMissingHandler: c.get("ANSIBLE_ERROR_ON_MISSING_HANDLER", "error_on_missing_handler").isOff(),
		NoFactVars:          c.get("ANSIBLE_INJECT_FACT_VARS", "inject_facts_as_vars").isOff(),
		AllowRepeatedKeys:   c.get("ANSIBLE_DUPLICATE_YAML_DICT_KEY", "duplicate_dict_key").text == "ignore",
		TaskTimeout:         c.number("ANSIBLE_TASK_TIMEOUT", "task_timeout"),
		Gathering:           c.choice("implicit explicit smart", "ANSIBLE_GATHERING", "gathering"),
		HashMerge:           c.choice("replace merge", "ANSIBLE_HASH_BEHAVIOUR", "hash_behaviour") == "merge",
		HostMismatch: c.choice("warning error ignore",
			"ANSIBLE_HOST_PATTERN_MISMATCH", "inventory.host_pattern_mismatch"),
	}
	c.refuseUnsupported()
	return s, errors.Join(c.faults...)
}

func (c *config) pluginPaths() map[string][]string {
	paths := map[string][]string{}
	for kind, dir := range map[string]string{
		"library": "modules", "module_utils": "module_utils", "action_plugins": "action",
		"filter_plugins": "filter", "test_plugins": "test", "lookup_plugins": "lookup",
	} {
		standard := "~/.ansible/plugins/" + dir + ":/usr/share/ansible/plugins/" + dir
		paths[kind] = c.paths(standard, "ANSIBLE_"+strings.ToUpper(kind), kind)
	}
	return paths
}

func (c *config) keyring() vault.Keyring {
	keyring := vault.Keyring{MatchID: c.get("ANSIBLE_VAULT_ID_MATCH", "vault_id_match").isOn()}
	label := cmp.Or(c.get("ANSIBLE_VAULT_IDENTITY", "vault_identity").text, vault.DefaultID)
	add := func(label, path string) {
		if inImage, ok := strings.CutPrefix(path, imageHome); ok && !pypath.Exists(path) {
			path = filepath.Join(c.root, inImage)
		}
		keyring.Identities = append(keyring.Identities, vault.Identity{ID: label, File: path})
	}
	for _, entry := range c.get("ANSIBLE_VAULT_IDENTITY_LIST", "vault_identity_list").list() {
		own, file, labelled := strings.Cut(entry, "@")
		if !labelled {
			own, file = label, entry
		}
		add(own, under(c.root, module.ExpandPath(file)))
	}
	file := c.get("ANSIBLE_VAULT_PASSWORD_FILE", "vault_password_file")
	if file.text != "" {
		add(label, file.path())
	}
	return keyring
}

// fixedSettings change what a role means, and reeve works only as they do with one of these values.
var fixedSettings = []struct{ variable, key, values string }{
	{"ANSIBLE_ERROR_ON_UNDEFINED_VARS", "error_on_undefined_vars", "true"},
	{"", "allow_unsafe_lookups", "false"},
	{"ANSIBLE_NULL_REPRESENTATION", "null_representation", "None"},
	{"ANSIBLE_STRING_TYPE_FILTERS", "jinja2.dont_type_filters",
		"string,to_json,to_nice_json,to_yaml,to_nice_yaml,ppretty,json"},
	{"ANSIBLE_STRING_CONVERSION_ACTION", "string_conversion_action", "warn ignore"},
	{"ANSIBLE_DUPLICATE_YAML_DICT_KEY", "duplicate_dict_key", "warn ignore"},
	{"ANSIBLE_INVALID_TASK_ATTRIBUTE_FAILED", "invalid_task_attribute_failed", "true"},
	{"ANSIBLE_YAML_FILENAME_EXT", "yaml_valid_extensions", ".yml,.yaml,.json"},
	{"ANSIBLE_PRECEDENCE", "precedence",
		"all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play," +
			"groups_plugins_inventory,groups_plugins_play"},
	{"ANSIBLE_PLAYBOOK_VARS_ROOT", "playbook_vars_root", "top"},
	{"ANSIBLE_VARS_ENABLED", "vars_plugins_enabled", "host_group_vars ansible.builtin.host_group_vars"},
	{"ANSIBLE_FACTS_MODULES", "facts_modules", "smart setup ansible.builtin.setup"},
	{"ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "force_valid_group_names", "never ignore"},
	{"ANSIBLE_PLUGIN_FILTERS_CFG", "plugin_filters_cfg", ""},
}

func (c *config) refuseUnsupported() {
	for _, fixed := range fixedSettings {
		given := c.get(fixed.variable, fixed.key)
		text := strings.Join(given.list(), ",")
		if fixed.values == "true" || fixed.values == "false" {
			text = strconv.FormatBool(given.isOn())
		}
		if given.text != "" && !slices.Contains(strings.Fields(fixed.values), text) {
			c.failf(given, "is not supported, and reeve would run the role differently: remove the setting")
		}
	}
}

func (e *Engine) settingsAsKeywords() keywords {
	ifSet := func(v value.Value) *expr {
		if !value.Truthy(v) {
			return nil
		}
		return e.templates.Compile(v, value.Position{File: e.settings.ConfigFile})
	}
	return keywords{
		noLog: ifSet(e.settings.NoLog), become: ifSet(e.settings.Become), timeout: ifSet(e.settings.TaskTimeout),
	}
}
