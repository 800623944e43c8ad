package bridge

import (
	"testing"

	"github.com/reeve/reeve/internal/ansible/play"
	"github.com/reeve/reeve/internal/ansible/value"
)

func BenchmarkWarmCall(b *testing.B) {
	p := withPython(b)
	options := play.Options{ExtraVars: value.DictOf("spec",
		value.DictOf("name", value.FromField("shop", "spec.name"), "ports", value.NewList(int64(80), nil)))}
	for name, task := range map[string]string{
		"filter": `set_fact: {a: "{{ spec | echo }}"}`,
		"lookup": `set_fact: {a: "{{ lookup('greet', spec.name) }}"}`,
		"module": `report: {}`,
	} {
		plan := p.PlaybookText("play.yml", []byte("- hosts: localhost\n  tasks: ["+task+"]"))
		b.Run(name, func(b *testing.B) {
			plan.Run(b.Context(), options)
			for b.Loop() {
				if result := plan.Run(b.Context(), options); result.Failed() {
					b.Fatal(result.Failures)
				}
			}
		})
	}
}
