package play

// Faults returns what is wrong with the plan, as far as loading it can tell.
func (p *Plan) Faults() []error { return nil }
