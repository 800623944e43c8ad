package kube

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/reeve/reeve/internal/budget"
)

// listPage is the number of objects in a page of a list.
const listPage = 500

// Query selects objects of one kind. An empty Namespace means all.
type Query struct {
	*Resource
	Namespace                    string
	Name                         string
	LabelSelector, FieldSelector string
}

func (q Query) request() request {
	selector := q.FieldSelector
	if q.Name != "" {
		if selector != "" {
			selector += ","
		}
		selector += "metadata.name=" + fields.EscapeValue(q.Name)
	}
	return request{
		method: http.MethodGet, ref: q.Ref(q.Namespace, ""),
		params: map[string]string{"labelSelector": q.LabelSelector, "fieldSelector": selector},
	}
}

// misses reports whether the query names another object. Some aggregated APIs ignore a selector on the name.
func (q Query) misses(object *Object) bool { return q.Name != "" && object.Name != q.Name }

// Each visits the objects that q selects, outside any run. It holds one page of them at a time.
func (c *Cluster) Each(ctx context.Context, q Query, visit func(*Object)) error {
	return c.pages(ctx, q, func(p page) {
		for _, object := range p.objects {
			visit(object)
		}
	})
}

func (c *Cluster) list(ctx context.Context, q Query) (objects []*Object, position string, err error) {
	err = c.pages(ctx, q, func(p page) { objects, position = append(objects, p.objects...), p.position })
	if err != nil {
		return nil, "", err
	}
	// A run lists objects in order to decode them.
	cost := 0
	for _, object := range objects {
		cost += budget.DecodeCost(object.JSON)
	}
	return objects, position, budget.Take(ctx, cost)
}

// page is a part of a list. All its parts show the cluster at one position.
type page struct {
	objects        []*Object
	position, next string
}

func (c *Cluster) pages(ctx context.Context, q Query, visit func(page)) error {
	asked := now()
	for next := ""; ; {
		p, err := c.page(ctx, q, next, listPage)
		if err != nil {
			return err
		}
		for _, object := range p.objects {
			object.asked = asked
		}
		visit(p)
		if p.next == "" {
			return nil
		}
		next = p.next
	}
}

func (c *Cluster) page(ctx context.Context, q Query, from string, limit int) (p page, err error) {
	r := q.request()
	r.params["limit"], r.params["continue"] = strconv.Itoa(limit), from
	body, err := c.do(ctx, r)
	if err != nil {
		return p, err
	}
	if !gjson.ValidBytes(body) {
		return p, fmt.Errorf("decode a list of %s: it is no JSON", q.Resource.Resource)
	}
	for name, field := range gjson.ParseBytes(body).ForEach {
		switch name.Str {
		case "metadata":
			p.position = strings.Clone(field.Get("resourceVersion").Str)
			p.next = strings.Clone(field.Get("continue").Str)
		case "items":
			for _, item := range field.Array() {
				object, err := parseValid(withKind(item.Raw, q.Resource))
				if err != nil {
					return p, err
				}
				p.objects = append(p.objects, object)
			}
		}
	}
	p.objects = slices.DeleteFunc(p.objects, q.misses)
	return p, nil
}

// withKind adds what the items of a built-in kind's list lack. Those begin with their metadata.
func withKind(item string, resource *Resource) string {
	if !strings.HasPrefix(item, `{"metadata"`) {
		return item
	}
	return `{"kind":"` + resource.Kind + `","apiVersion":"` + resource.APIVersion + `",` + item[1:]
}
