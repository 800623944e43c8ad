package rabbitmq

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/value"
)

// grantKind is one of the two kinds of a user's permissions.
type grantKind struct {
	// list is the module's parameter, and params are the keys of its items.
	list   string
	params []module.Param
	// collection is the API's name for them.
	collection string
}

func privilege(name string) module.Param {
	return module.Param{Name: name + "_priv", Type: module.Str, Default: "^$"}
}

var (
	vhostGrants = grantKind{
		"permissions", []module.Param{vhostParam, privilege("configure"), privilege("write"), privilege("read")},
		"permissions",
	}
	topicGrants = grantKind{"topic_permissions", []module.Param{
		vhostParam, {Name: "exchange", Type: module.Str, Default: "amq.topic"}, privilege("write"), privilege("read"),
	}, "topic-permissions"}
)

// grantSet is what a user should have of one kind, in the API's form.
type grantSet struct {
	grantKind
	wanted []*value.Dict
	// whole says that any others are revoked.
	whole bool
}

// wantedGrants leaves topic permissions alone unless the task lists some: to have none is to be unrestricted.
func (t *task) wantedGrants(ctx context.Context) (sets []grantSet, err error) {
	if len(t.Args.List(vhostGrants.list)) == 0 {
		sets = append(sets, grantSet{grantKind: vhostGrants, wanted: []*value.Dict{vhostGrants.fields(t.Args)}})
		if err := checkName("vhost", t.Args.Str("vhost")); err != nil {
			return nil, err
		}
	}
	for _, kind := range []grantKind{vhostGrants, topicGrants} {
		set := grantSet{grantKind: kind, whole: true}
		for i, item := range t.Args.List(kind.list) {
			if err := set.add(ctx, item); err != nil {
				return nil, fmt.Errorf("in %s[%d]: %w", kind.list, i, err)
			}
		}
		if set.wanted != nil {
			sets = append(sets, set)
		}
	}
	return sets, nil
}

func (s *grantSet) add(ctx context.Context, item value.Value) error {
	given, ok := item.(*value.Dict)
	if !ok {
		return fmt.Errorf("%s is not a mapping", value.Repr(item))
	}
	args, err := module.Decode(ctx, &module.Module{Name: s.list, Params: s.params}, given)
	if err != nil {
		return err
	}
	grant := s.fields(args)
	if findGrant(s.wanted, grant) != nil {
		return fmt.Errorf("the vhost %q is given twice", args.Str("vhost"))
	}
	s.wanted = append(s.wanted, grant)
	return checkName("vhost", args.Str("vhost"))
}

func (k grantKind) fields(args module.Args) *value.Dict {
	grant := value.NewDict(len(k.params))
	for _, param := range k.params {
		grant.Set(strings.TrimSuffix(param.Name, "_priv"), args.Str(param.Name))
	}
	return grant
}

// findGrant returns the grant on the same vhost and exchange, or nil.
func findGrant(grants []*value.Dict, like *value.Dict) *value.Dict {
	i := slices.IndexFunc(grants, func(grant *value.Dict) bool {
		return text(grant, "vhost") == text(like, "vhost") && text(grant, "exchange") == text(like, "exchange")
	})
	if i < 0 {
		return nil
	}
	return grants[i]
}

// grant gives what is missing, and then revokes what is too much.
func (t *task) grant(ctx context.Context, user path, set grantSet) error {
	held, err := t.list(ctx, user.join(set.collection))
	if err != nil {
		return err
	}
	pathOf := func(grant *value.Dict) path {
		return path(set.collection).join(text(grant, "vhost"), t.Args.Str("user"))
	}
	for _, wanted := range set.wanted {
		live := findGrant(held, wanted)
		if live != nil && difference(live, wanted) == nil {
			continue
		}
		if err := t.write(ctx, http.MethodPut, pathOf(wanted), wanted); err != nil {
			return fmt.Errorf("set the %s in vhost %q: %w", set.list, text(wanted, "vhost"), err)
		}
	}
	for _, live := range held {
		if !set.whole || findGrant(set.wanted, live) != nil {
			continue
		}
		at := pathOf(live)
		exchange := text(live, "exchange")
		if exchange != "" {
			at = at.join(exchange)
		}
		if err := t.remove(ctx, at); err != nil {
			return err
		}
	}
	return nil
}
