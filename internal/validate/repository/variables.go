package repository

import (
	"encoding/base64"
	"strconv"
	"strings"
)

// variables are the values for ${NAME}.
type variables map[string]variable

type variable struct {
	value string
	// hidden marks one that is set, but to what the inputs do not say: it is encrypted, or they disagree.
	hidden bool
}

// resolveVariables runs after all builds, since any of them may make a ConfigMap that another reads.
func (r *Repository) resolveVariables() {
	r.variables = variables{}
	for _, flux := range r.flux {
		flux.variables = r.variablesOf(flux)
		for name, v := range flux.variables {
			if other, taken := r.variables[name]; taken && other != v {
				v = variable{hidden: true}
			}
			r.variables[name] = v
		}
	}
}

// variablesOf reads a Flux Kustomization's postBuild, in which a later value wins.
func (r *Repository) variablesOf(flux *fluxKustomization) variables {
	all := variables{}
	references, _ := flux.Get("spec", "postBuild", "substituteFrom").([]any)
	for i := range references {
		at := []string{"spec", "postBuild", "substituteFrom", strconv.Itoa(i)}
		from, found := r.nearest(flux, flux.Text(append(at, "kind")...), flux.Text(append(at, "name")...))
		if found {
			all.add(from.Get("data"), from.Kind() == "Secret")
			all.add(from.Get("stringData"), false)
		}
	}
	all.add(flux.Get("spec", "postBuild", "substitute"), false)
	return all
}

func (all variables) add(values any, encoded bool) {
	fields, _ := values.(map[string]any)
	for name, value := range fields {
		text, known := value.(string)
		known = known && !ciphertext.MatchString(text)
		if known && encoded {
			decoded, err := base64.StdEncoding.DecodeString(text)
			text, known = string(decoded), err == nil
		}
		if known && !strings.Contains(text, "${") && !strings.Contains(text, standInWord) {
			all[name] = variable{value: strings.ReplaceAll(text, "\n", "")}
		} else {
			all[name] = variable{hidden: true}
		}
	}
}

// nearest returns the ConfigMap or Secret that a Flux Kustomization names. A repository for several clusters has one
// for each, so it takes the one that is applied or kept closest to that Kustomization.
func (r *Repository) nearest(flux *fluxKustomization, kind, name string) (best Object, found bool) {
	closest := -1
	for _, object := range r.dataObjects() {
		elsewhere := object.Namespace() != "" && flux.Namespace() != "" && object.Namespace() != flux.Namespace()
		if object.Kind() != kind || object.Name() != name || elsewhere {
			continue
		}
		shared := sharedPrefix(strings.Join(object.Route(), "\n"), strings.Join(flux.Route(), "\n"))
		if shared > closest {
			best, closest = object, shared
		}
	}
	return best, closest >= 0
}

func sharedPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// dataObjects returns the ConfigMaps and Secrets of the files, and of the builds so far. Each is decoded once.
func (r *Repository) dataObjects() (all []Object) {
	of := func(input Input) (found []Object) {
		if !input.Mentions("ConfigMap", "Secret") || !input.Mentions("data", "Data") {
			return nil
		}
		objects, _ := input.Objects() // Checking the document reports its faults.
		for _, object := range objects {
			if object.APIVersion() == "v1" && (object.Kind() == "ConfigMap" || object.Kind() == "Secret") {
				found = append(found, object)
			}
		}
		return found
	}
	if r.data == nil {
		r.data = map[*Build][]Object{}
		for _, f := range r.files {
			for document := range r.documents(f) {
				r.data[nil] = append(r.data[nil], of(Input{Document: document, repository: r})...)
			}
		}
	}
	for _, build := range r.builds {
		if _, decoded := r.data[build]; !decoded {
			r.data[build] = nil
			for _, document := range build.documents {
				r.data[build] = append(r.data[build], of(Input{Document: document, Build: build, repository: r})...)
			}
		}
		all = append(all, r.data[build]...)
	}
	return append(all, r.data[nil]...)
}
