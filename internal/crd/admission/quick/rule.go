package quick

import (
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	servercel "k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"
)

// rule is a compiled CEL rule, and what it has passed.
type rule struct {
	program cel.Program
	schema  common.Schema
	reads   *projection
	memory  memory
}

// compileRules returns the rules of one place that run on a create, and whether all of them compile.
func compileRules(structural *schema.Structural, isResource bool) (rules []*rule, ok bool) {
	if len(structural.XValidations) == 0 {
		return nil, true
	}
	loader := &envRecorder{EnvLoader: servercel.StoredExpressionsEnvLoader(), envs: map[string]*cel.Env{}}
	base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	results, err := servercel.Compile(structural, model.SchemaDeclType(structural, isResource), celconfig.PerCallLimit,
		base, loader)
	if err != nil {
		return nil, false
	}
	var view common.Schema = &model.Structural{Structural: structural}
	if isResource {
		view = view.WithTypeAndObjectMeta()
	}
	view = newCachedSchema(view)
	for i, result := range results {
		written := structural.XValidations[i]
		if result.Error != nil {
			return nil, false
		}
		if result.Program == nil || result.UsesOldSelf && !ptr.Deref(written.OptionalOldSelf, false) {
			continue
		}
		r := &rule{program: result.Program, schema: view}
		if checked, issues := loader.envs[written.Rule].Compile(written.Rule); issues.Err() == nil {
			r.reads = project(view, fieldsRead(checked.NativeRep()))
		}
		rules = append(rules, r)
	}
	return rules, true
}

// envRecorder keeps the environment in which the server compiled each rule.
type envRecorder struct {
	servercel.EnvLoader
	envs map[string]*cel.Env
}

func (r *envRecorder) RuleEnv(set *environment.EnvSet, expression string) *cel.Env {
	r.envs[expression] = r.EnvLoader.RuleEnv(set, expression)
	return r.envs[expression]
}

func (r *rule) passes(value any, w *walk) bool {
	w.key = r.reads.appendKey(w.key[:0], value)
	cost, ok := r.memory.passes(w.key, func() (uint64, bool) {
		result, details, err := r.program.Eval(&activation{common.UnstructuredToVal(value, r.schema)})
		if err != nil || result != types.True || details.ActualCost() == nil {
			return 0, false
		}
		return *details.ActualCost(), true
	})
	w.cost += cost
	return ok
}

// activation is what a rule sees on a create.
type activation struct{ self any }

func (a *activation) Parent() cel.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	if name == servercel.OldScopedVarName {
		return types.OptionalNone, true
	}
	return a.self, name == servercel.ScopedVarName
}

// cachedSchema is the server's view of a schema, which would build its map of properties at each access to a field.
type cachedSchema struct {
	common.Schema
	properties map[string]common.Schema
	items      common.Schema
}

func newCachedSchema(view common.Schema) common.Schema {
	cached := &cachedSchema{Schema: view, properties: view.Properties()}
	for name, property := range cached.properties {
		cached.properties[name] = newCachedSchema(property)
	}
	items := view.Items()
	if items != nil {
		cached.items = newCachedSchema(items)
	}
	return cached
}

func (s *cachedSchema) Properties() map[string]common.Schema { return s.properties }
func (s *cachedSchema) Items() common.Schema                 { return s.items }
