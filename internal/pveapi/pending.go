package pveapi

// Search returns at most limit endpoints that fit the words, the best first.
func Search(query string, limit int) []*Endpoint { panic("pending") }
