package module

// PortResult is what came of calling a plugin both in Starlark and in the Python that it was ported from.
// If neither Difference nor Skipped is set, the two agreed.
type PortResult struct {
	// Plugin reads "the filter 'name' (FILE)".
	Plugin string
	// Difference gives the arguments and both results.
	Difference error
	// Skipped says why the results could not be compared.
	Skipped string
}
