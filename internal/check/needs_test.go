package check_test

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func TestVerdictAndBase(t *testing.T) {
	for tasks, want := range map[string]struct {
		native, incomplete bool
		base               string
	}{
		"- openssl_privatekey_pipe:":                           {native: true},
		"- shell: ls | sort":                                   {native: true, base: "busybox"},
		"- shell: kubectl get ns | grep a":                     {native: true, base: "one with grep, kubectl, sh"},
		"- command: timeout -s KILL 5 pg_dump x":               {native: true, base: "one with pg_dump, timeout"},
		"- command: env A=1 nice -n 3 curl x":                  {native: true, base: "one with curl, env, nice"},
		"- command: {argv: [sh, -ec, 'ls; psql']}":             {native: true, base: "one with ls, psql, sh"},
		`- command: sh -c "psql x"`:                            {native: true, base: "one with psql, sh"},
		"- shell: ls | xargs -I{} zstd {}":                     {native: true, base: "one with ls, sh, xargs, zstd"},
		"- shell: ls | xargs gzip":                             {native: true, base: "busybox"},
		"- shell: env > out; command -v zstd":                  {native: true, base: "busybox"},
		"- shell: timeout 5 sh -c 'psql x'":                    {native: true, base: "one with psql, sh, timeout"},
		`- shell: find . -exec xz {} \;`:                       {native: true, base: "one with find, sh, xz"},
		"- command: env {{ tool }}":                            {native: true, base: "one with env and the programs that are computed"},
		"- copy: {content: a, dest: b, validate: nginx -t %s}": {native: true, base: "one with nginx"},
		"- git: {repo: a}":                                     {base: "one with Python, ansible-core"},
		"- k8s_inof:":                                          {incomplete: true},
		"- debug: {msg: '{{ 1 | uper }}'}":                     {incomplete: true},
		"- debug: [":                                           {incomplete: true},
		"- include_role: {name: elsewhere}":                    {incomplete: true},
	} {
		dir := unpack(t, txtar.Parse([]byte(`-- watches.yaml --
- {version: v1, kind: ConfigMap, role: r}
-- roles/r/tasks/main.yml --
`+tasks)), strings.TrimSpace)
		report := checked(t, dir)
		if report.Native != want.native || report.Needs.Incomplete != want.incomplete ||
			report.Needs.Base != want.base {
			t.Errorf("%s: native is %v, and the needs are %+v", tasks, report.Native, report.Needs)
		}
	}
}
