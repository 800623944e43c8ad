package value

import "github.com/reeve/reeve/internal/source"

type (
	// Position is a place in a task file, variables file or template.
	Position = source.Position
	// SourceError is a fault at such a place.
	SourceError = source.Error
)
