package play

// Limits, all far above real use. Passing one fails that run alone.
const (
	// maxIncludeDepth bounds includes and imports inside one another.
	maxIncludeDepth    = 500
	maxDependencyDepth = 100
	// maxImports bounds the static imports and role dependencies that one run resolves up front.
	maxImports = 100_000
	// maxFileSize bounds a task file, variables file or template.
	maxFileSize       = 64 << 20
	maxDirectoryDepth = 32
	// maxRemembered bounds each of an engine's caches. Past it, files are read each time.
	maxRemembered = 20_000
)
