package validate

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/validate/repository"
)

// judgeBy returns the result for an object, after filling in its variables and leaving out its ciphertext.
func (r *Run) judgeBy(ctx context.Context, judge judge, object repository.Object) Result {
	request := admission.Request{
		Status: r.options.Status, Fields: r.options.Fields, Namespace: r.options.Namespace,
		OmitStored: r.options.OmitStored,
	}
	for _, duplicate := range object.Duplicates {
		request.Duplicates = append(request.Duplicates, duplicate.Message)
	}
	ask := func(content map[string]any, withOld bool) admission.Verdict {
		request.Object, request.Old = content, nil
		if withOld && r.old != nil {
			request.Old, request.Applied = r.oldOf(object, content), r.old.fromRevision
		}
		verdict, err := judge(ctx, request)
		if err != nil {
			return admission.Rejection("", reasonNoVerdict, err.Error())
		}
		doubt(&verdict, r.policies.restsOnStandIn)
		return verdict
	}
	// Where Flux is not known to be involved, "${" is most often part of a script.
	if !object.Substituted() && !object.Encrypted() {
		verdict := ask(object.Content, true)
		if verdict.Accepted() || object.Template() == nil {
			return judged(object, request.Old != nil, verdict)
		}
	}
	template := object.Template()
	if template == nil {
		verdict := ask(object.Content, true)
		return judged(object, request.Old != nil, verdict)
	}
	// A value of the wrong type hides all other faults, so it may take a round for each blank.
	const mostRounds = 64
	verdict := ask(template.Content(), true)
	for round := 0; round < mostRounds && tryOthers(template.Blanks, request.Object, verdict.Causes); round++ {
		verdict = ask(template.Content(), false) // The old object has other stand-ins.
	}
	object.Content = request.Object
	update := request.Old != nil
	mayBeStandIn := r.standInCauses(template, verdict, func(content map[string]any) admission.Verdict {
		return ask(content, update)
	})
	return judgedWithBlanks(object, update, verdict, template, mayBeStandIn)
}

// tryOthers moves each blank that a cause is about to its next choice, and reports whether any moved.
func tryOthers(blanks []*repository.Blank, content map[string]any, causes []admission.Cause) (moved bool) {
	paths := make([][]string, len(causes))
	for i, cause := range causes {
		paths[i] = pathOf(manifest.Object{Content: content}, cause)
	}
	for _, blank := range blanks {
		for i, cause := range causes {
			if isAbout(cause, paths[i], blank) || blank.AsWritten() && isAbove(paths[i], blank) {
				moved = blank.Next() || moved
				break
			}
		}
	}
	return moved
}

// isAbout reports whether a cause is at a blank, or quotes a value that can only have come from it.
func isAbout(cause admission.Cause, path []string, blank *repository.Blank) bool {
	key := strconv.Quote(blank.Path[len(blank.Path)-1])
	if cause.Reason == admission.ReasonUnknownField || strings.HasPrefix(cause.Message, "Invalid value: "+key) {
		return false
	}
	// The server merges a Secret's stringData into its data before it checks.
	inSecret := len(path) == 2 && path[0] == "data" && slices.Equal(blank.Path, []string{"stringData", path[1]})
	return slices.Equal(path, blank.Path) || inSecret || blank.IsQuotedIn(cause.Message)
}

func isAbove(path []string, blank *repository.Blank) bool {
	return len(path) > 0 && len(path) < len(blank.Path) && slices.Equal(path, blank.Path[:len(path)])
}

// judgedWithBlanks is [judged] without what the server said only of a stand-in.
func judgedWithBlanks(
	object repository.Object, update bool, verdict admission.Verdict, template *repository.Template,
	mayBeStandIn func(admission.Cause) bool,
) Result {
	var unknown []*repository.Blank
	var substituted, unchecked []string
	for _, blank := range template.Blanks {
		field := fieldName(object.Object, blank.Path)
		switch {
		case blank.Fault != nil:
			verdict.Causes = append(verdict.Causes,
				admission.Rejection(field, reasonBadSubstitution, blank.Fault.Error()).Causes...)
		case blank.AsWritten():
		case blank.Known():
			substituted = append(substituted, field)
		default:
			unknown, unchecked = append(unknown, blank), append(unchecked, field)
		}
		if len(blank.Unknown) > 0 && !blank.AsWritten() {
			verdict.AddWarning("",
				fmt.Sprintf("%s: the inputs give the variable ${%s} no value, so the field is not checked",
					field, strings.Join(blank.Unknown, "}, ${")))
		}
	}
	verdict.Causes = slices.DeleteFunc(verdict.Causes, func(cause admission.Cause) bool {
		path := pathOf(object.Object, cause)
		return slices.ContainsFunc(unknown, func(b *repository.Blank) bool { return isAbout(cause, path, b) })
	})
	doubt(&verdict, func(cause admission.Cause) bool {
		path := pathOf(object.Object, cause)
		above := slices.ContainsFunc(unknown, func(b *repository.Blank) bool { return isAbove(path, b) })
		return above && cause.Reason != admission.ReasonUnknownField || mayBeStandIn(cause)
	})
	if len(verdict.Causes) == 1 && verdict.Causes[0].IsRemark() {
		verdict.Causes, unchecked = nil, append(unchecked, "the CEL rules")
	}
	if !verdict.Accepted() {
		verdict.Stored = nil
	}
	template.Restore(verdict.Stored)
	result := judged(object, update, verdict)
	template.Restore(object.Content)
	result.Name, result.Namespace = nameOf(object.Object), object.Namespace()
	result.Substituted, result.Unchecked = substituted, unchecked
	return result
}
