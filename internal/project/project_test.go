package project_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
)

const (
	widgetCRD = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n" +
		"spec: {group: example.com, names: {kind: Widget, plural: widgets}}\n"
	widget   = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: one}\n"
	secret   = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n"
	rbacRole = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: manager}\n"
)

var legacyWidgetCRD = strings.Replace(widgetCRD, "/v1", "/v1beta1", 1)

// found names the files in which each part of a project was found.
type found struct{ Watches, CRDs, RBAC, Samples, Inputs, Notes string }

func TestOpen(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		at    project.Location
		want  found
		err   string
	}{
		"operator-sdk 1.x": {
			files: map[string]string{
				"watches.yaml":                      "[]",
				"config/crd/bases/w.yaml":           widgetCRD,
				"config/crd/patches/webhook.yaml":   "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\nspec: {conversion: {}}\n",
				"config/crd/patches/json.yaml":      "- {op: remove, path: /spec}\n",
				"config/rbac/role.yaml":             rbacRole,
				"config/manager/secret.yaml":        secret,
				"config/overlay/kustomization.yaml": "patches: [{path: role.yaml}]\npatchesStrategicMerge: [w.yaml]\n",
				"config/overlay/role.yaml":          rbacRole,
				"config/overlay/w.yaml":             widget,
				"config/samples/w.yml":              widget,
				"config/samples/secret.yaml":        secret,
			},
			want: found{Watches: "watches.yaml", CRDs: "config/crd/bases/w.yaml", RBAC: "config/rbac/role.yaml", Samples: "config/samples/w.yml", Inputs: "config/samples/secret.yaml"},
		},
		"two definitions": {
			files: map[string]string{"deploy/a.yaml": legacyWidgetCRD, "deploy/b.yaml": widgetCRD, "deploy/copy.yaml": widgetCRD},
			want:  found{CRDs: "deploy/b.yaml", Notes: "deploy/a.yaml:1: Widget.example.com is defined twice: using the v1 definition in deploy/b.yaml"},
		},
		"two samples of one name": {
			files: map[string]string{"config/crd.yaml": widgetCRD, "config/ci/w.yaml": widget, "config/samples/w.yaml": widget},
			want:  found{CRDs: "config/crd.yaml", Samples: "config/samples/w.yaml", Notes: "config/ci/w.yaml:1: Widget one is also in config/samples/w.yaml: using that one"},
		},
		"a sample with variables": {
			files: map[string]string{"config/crd.yaml": widgetCRD, "config/a.yaml": widget + "spec: {auth: $AUTH}", "config/b.yaml": widget},
			want:  found{CRDs: "config/crd.yaml", Samples: "config/b.yaml", Notes: "config/a.yaml:1: Widget one is also in config/b.yaml: using that one"},
		},
		"named parts": {
			files: map[string]string{"op/images/w.yaml": "[]", "op/deploy/crd.yaml": widgetCRD, "op/deploy/cr.yaml": widget + "---\n" + secret, "crds/w.yaml": legacyWidgetCRD},
			at:    project.Location{Dir: "op", WatchesFile: "images/w.yaml", CRDs: []string{"crds"}},
			want: found{Watches: "op/images/w.yaml", CRDs: "crds/w.yaml", Samples: "op/deploy/cr.yaml", Inputs: "op/deploy/cr.yaml",
				Notes: "op/deploy/crd.yaml:1: Widget.example.com is defined twice: using the v1beta1 definition in crds/w.yaml"},
		},
		"only a bundle": {
			files: map[string]string{"config/w.yaml": widget, "bundle/manifests/crd.yaml": widgetCRD, "bundle/manifests/role.yaml": rbacRole},
			want:  found{CRDs: "bundle/manifests/crd.yaml", Samples: "config/w.yaml"},
		},
		"a bundle besides": {
			files: map[string]string{"config/crd.yaml": legacyWidgetCRD, "bundle/manifests/crd.yaml": widgetCRD},
			want:  found{CRDs: "config/crd.yaml"},
		},
		"flat": {
			files: map[string]string{"watches.yml": "[]", "crd.yaml": "\ufeff" + strings.ReplaceAll(widgetCRD, "\n", "\r\n"), "cr.yaml": widget, "tests/cr.yaml": widget},
			want:  found{Watches: "watches.yml", CRDs: "crd.yaml", Samples: "cr.yaml"},
		},
		"empty":                {files: map[string]string{"crd.yaml": widgetCRD}},
		"broken sample":        {files: map[string]string{"config/crd.yaml": widgetCRD, "config/w.yaml": widget + "spec: a: b\n"}, err: "config/w.yaml:4"},
		"broken CRD":           {files: map[string]string{"config/crd.yaml": widgetCRD + "status: a: b\n"}, err: "config/crd.yaml:5"},
		"no CRD where named":   {files: map[string]string{"s.yaml": secret}, at: project.Location{CRDs: []string{"s.yaml"}}, err: "s.yaml holds no CustomResourceDefinition"},
		"missing watches file": {at: project.Location{WatchesFile: "w.yaml"}, err: "watches file w.yaml: file does not exist"},
		"a file for a folder":  {files: map[string]string{"watches.yaml": "[]"}, at: project.Location{Dir: "watches.yaml"}, err: "name the operator's directory"},
	} {
		t.Run(name, func(t *testing.T) {
			writeProject(t, c.files)
			p, err := project.Open(c.at)
			if err != nil || c.err != "" {
				if err == nil || c.err == "" || !strings.Contains(err.Error(), c.err) {
					t.Fatalf("got error %v, want %q", err, c.err)
				}
				return
			}
			got := found{p.WatchesFile, fileNames(p.CRDs), fileNames(p.RBAC), fileNames(p.Samples), fileNames(p.Inputs), strings.Join(append(p.Notes, p.SampleNotes...), "\n")}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOpenPassesOverAnotherToolsTemplate(t *testing.T) {
	writeProject(t, map[string]string{"deploy/crd.yaml": widgetCRD, "deploy/chart.yaml": widget + "{{- if .Values.big }}\nspec: {}\n{{- end }}\n"})
	p, err := project.Open(project.Location{})
	if err != nil {
		t.Fatal(err)
	}
	if len(p.Samples) != 0 || len(p.Notes) != 1 || !strings.HasPrefix(p.Notes[0], "deploy/chart.yaml:") {
		t.Errorf("got samples %v and notes %q, want only a note on chart.yaml", p.Samples, p.Notes)
	}
}

func TestOpenFetchesOnlyWhenAsked(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, widgetCRD)
	}))
	defer server.Close()
	const plugin = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: 'URL/p.yaml'}"
	open := func(t *testing.T, kustomization string, remoteBases bool) *project.Project {
		files := map[string]string{
			"config/crd/kustomization.yaml": kustomization, "config/crd/plugin.yaml": plugin, "config/crd/w.yaml": widgetCRD,
			"config/base/kustomization.yml": "\n\nbases: ['URL/w.yaml']",
		}
		for name, text := range files {
			files[name] = strings.ReplaceAll(text, "URL", server.URL)
		}
		writeProject(t, files)
		p, err := project.Open(project.Location{RemoteBases: remoteBases})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	for kustomization, place := range map[string]string{
		"resources:\n- w.yaml\n- URL/w.yaml":                     "config/crd/kustomization.yaml:3",
		"Resources: ['URL/crds.git//bases']":                     "config/crd/kustomization.yaml:1",
		"resources: [../base]":                                   "config/base/kustomization.yml:3",
		"patches: [{path: 'URL/p.yaml'}]":                        "config/crd/kustomization.yaml:1",
		"configMapGenerator: [{name: a, files: ['k=URL/file']}]": "config/crd/kustomization.yaml:1",
		"transformers: [plugin.yaml]":                            "config/crd/plugin.yaml:1",
		"transformers:\n- |\n  " + plugin:                        "config/crd/kustomization.yaml:3",
	} {
		t.Run(kustomization, func(t *testing.T) {
			refusal := fmt.Sprint(open(t, kustomization, false).BuildErr)
			if !strings.HasPrefix(refusal, place+": "+server.URL) || requests.Load() > 0 {
				t.Errorf("got %d requests and the error %q, want none and a refusal at %s", requests.Load(), refusal, place)
			}
		})
	}
	p := open(t, "resources: [w.yaml]\ncommonAnnotations: {docs: 'URL/docs'}", false)
	if p.BuildErr != nil || p.CRDs[0].Text("metadata", "annotations", "docs") == "" {
		t.Errorf("a URL that is data gives the error %v and the CRD %v", p.BuildErr, p.CRDs[0].Content)
	}
	p = open(t, "resources: ['URL/w.yaml']", true)
	if p.BuildErr != nil || requests.Load() != 1 {
		t.Errorf("when asked, got %d requests and the error %v", requests.Load(), p.BuildErr)
	}
}

func writeProject(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func fileNames(objects []manifest.Object) string {
	var names []string
	for _, object := range objects {
		names = append(names, object.File)
	}
	return strings.Join(names, " ")
}
