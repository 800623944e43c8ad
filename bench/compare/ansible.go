package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/ansible/value/pyjson"
	"github.com/reeve/reeve/internal/operator/runner"
)

// running is the status that ansible-operator writes before a role starts.
const running = `{"status": {"conditions": [{"type": "Running", "status": "True", "reason": "Running",
	"message": "Running reconciliation", "lastTransitionTime": "2000-01-01T00:00:00Z"}]}}`

// runAnsible runs every resource until a round changes no object, and takes the CPU time of the last round.
func (k *cluster) runAnsible(ctx context.Context) (*side, error) {
	for _, r := range k.resources {
		if r.watch.ManageStatus {
			if _, err := k.kubectlOn(ctx, "patch", r, "--subresource=status", "--type=merge", "--patch="+running); err != nil {
				return nil, err
			}
		}
	}
	result := &side{}
	for range k.rounds {
		result.CPU = 0
		for _, r := range k.resources {
			cpu, err := k.playbook(ctx, r)
			if err != nil {
				return nil, fmt.Errorf("%s %s: %w", r.GetKind(), r.GetName(), err)
			}
			result.CPU += cpu / time.Duration(len(k.resources))
		}
		made, err := k.made(ctx)
		if err != nil {
			return nil, err
		}
		before := result.Objects
		if result.Objects = made; reflect.DeepEqual(before.withoutStatus(), made.withoutStatus()) {
			break
		}
	}
	if k.rounds == 1 {
		result.CPU = 0 // That was an installation.
	}
	return result, nil
}

// playbook runs ansible-playbook as ansible-operator would, and returns its CPU time.
func (k *cluster) playbook(ctx context.Context, r resource) (time.Duration, error) {
	vars, err := k.extraVars(ctx, r)
	if err != nil {
		return 0, err
	}
	temporary, err := os.MkdirTemp("", "compare-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(temporary)
	// Roles read the kind from the inventory's path, so this is as deep as ansible-operator's.
	dir := filepath.Join(temporary, "runner", r.watch.Group, r.watch.Version, r.watch.Kind, r.GetNamespace(), r.GetName())
	inventory, varsFile, playbook := filepath.Join(dir, "inventory", "hosts"), filepath.Join(dir, "vars.json"), r.watch.Playbook
	host := map[string]any{
		"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}",
		"meta": vars["ansible_operator_meta"], // which roles for operator-sdk 0.x read
	}
	err = errors.Join(writeJSON(varsFile, vars),
		writeJSON(inventory, map[string]any{"all": map[string]any{"hosts": map[string]any{"localhost": host}}}))
	rolesPath := k.settings.RolesPath
	if playbook == "" {
		playbook = filepath.Join(dir, "project", "role.yml")
		rolesPath = append([]string{filepath.Dir(r.watch.Role)}, rolesPath...)
		err = errors.Join(err, writeJSON(playbook, []map[string]any{{"hosts": "localhost", "roles": []string{filepath.Base(r.watch.Role)}}}))
	}
	if err != nil {
		return 0, err
	}
	command := k.command(ctx, "ansible-playbook", "--inventory", inventory, "--extra-vars", "@"+varsFile, playbook)
	command.Env = append(command.Env, "ANSIBLE_ROLES_PATH="+strings.Join(rolesPath, ":"))
	if err := command.Run(); err != nil {
		return 0, fmt.Errorf("ansible-playbook: %w", err)
	}
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime(), nil
}

// extraVars returns the variables that ansible-operator makes of the resource as it is now.
func (k *cluster) extraVars(ctx context.Context, r resource) (map[string]any, error) {
	text, err := k.kubectlOn(ctx, "get", r, "--show-managed-fields", "--output=json")
	if err != nil {
		return nil, err
	}
	own, err := pyjson.Append(nil, r.watch.Vars)
	if err != nil {
		return nil, err
	}
	var object, watchVars map[string]any
	if err := errors.Join(json.Unmarshal(text, &object), json.Unmarshal(own, &watchVars)); err != nil {
		return nil, err
	}
	spec, ok := object["spec"].(map[string]any)
	if !ok {
		spec = map[string]any{}
	}
	vars := maps.Clone(spec)
	if r.watch.SnakeCaseParameters {
		vars = snakeCaseKeys(spec).(map[string]any)
	}
	name := strings.NewReplacer(".", "_", "-", "_").Replace("_" + r.watch.Group + "_" + strings.ToLower(r.watch.Kind))
	vars[name], vars[name+"_spec"] = object, spec
	vars["ansible_operator_meta"] = map[string]any{"name": r.GetName(), "namespace": r.GetNamespace()}
	maps.Copy(vars, watchVars)
	return vars, nil
}

func snakeCaseKeys(v any) any {
	switch v := v.(type) {
	case map[string]any:
		converted := make(map[string]any, len(v))
		for key, item := range v {
			converted[runner.SnakeCase(key)] = snakeCaseKeys(item)
		}
		return converted
	case []any:
		converted := make([]any, len(v))
		for i, item := range v {
			converted[i] = snakeCaseKeys(item)
		}
		return converted
	}
	return v
}

func writeJSON(path string, content any) error {
	data, err := json.Marshal(content)
	return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
}
