package pveapi

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// How much a word counts, by where an endpoint has it.
const (
	inLastSegment = 1.2
	inPath        = 1.0
	inHint        = 0.9
	inAction      = 0.5
	inParams      = 0.35
	inValues      = 0.3  // among a parameter's keys or choices
	bySynonym     = 0.85 // a factor on the others
	asParticiple  = 0.6  // another: "start a stopped VM" is not about stopping
)

// What else moves a score. A rare word in the path is worth about 5.
const (
	rightMethod = 2.5
	anyWord     = 2.0 // added to a word's rarity, so that two common words can beat a rare one
	strayPart   = 0.9 // for each part of the path that the query does not mention
	mereIndex   = 2.5 // for a path that only lists the paths below it
	muchTheSame = 1.5 // for each better match that is its twin, or in its family
)

const longestQuery = 512

// entry is an endpoint as the search sees it.
type entry struct {
	*Endpoint
	weights map[string]float64
	parts   [][]string // the stems of each part of the path that narrows it
	hints   []string
	bias    float64
	family  string // shared by a list and its items, and by a VM's and a container's form
}

// Search returns at most limit endpoints that fit the words, the best first.
func Search(query string, limit int) []*Endpoint {
	query = query[:min(len(query), longestQuery)]
	entries, terms := index(), termsOf(query)
	scores := make([]float64, len(entries))
	for _, t := range terms {
		t.score(entries, scores)
	}
	methods := methodsMeant(words(query), terms)
	var found []int
	for i, e := range entries {
		if scores[i] > 0 {
			scores[i] += e.bias + rightMethod*methods[e.Method] - strayPart*e.strays(terms)
			found = append(found, i)
		}
	}
	// A few places are better spent on several readings of the query than on one.
	var best []*Endpoint
	for len(best) < limit && len(found) > 0 {
		top := slices.MaxFunc(found, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
		best, found = append(best, entries[top].Endpoint), slices.DeleteFunc(found, func(i int) bool { return i == top })
		for _, i := range found {
			if entries[i].family == entries[top].family {
				scores[i] -= muchTheSame
			}
		}
	}
	return best
}

// term is one word of a query, and the stems that may stand for it.
type term struct {
	stem     string
	synonyms []string
	weight   float64
}

func termsOf(query string) []term {
	query = " " + strings.Join(words(query), " ") + " "
	for _, phrase := range sortedKeys(phrases) {
		query = strings.ReplaceAll(query, " "+phrase+" ", " "+phrases[phrase]+" ")
	}
	var terms []term
	for word := range strings.FieldsSeq(query) {
		weight := 1.0
		if strings.HasSuffix(word, "ed") {
			weight = asParticiple
		}
		for _, s := range stems(word) {
			if !slices.ContainsFunc(terms, func(t term) bool { return t.stem == s }) {
				terms = append(terms, term{s, synonymsOf()[s], weight})
			}
		}
	}
	return terms
}

func (t term) matches(stem string) bool { return stem == t.stem || slices.Contains(t.synonyms, stem) }

// score adds the term's worth to each entry's score. The fewer endpoints have a
// term, the more it is worth.
func (t term) score(entries []entry, scores []float64) {
	weights, spread := make([]float64, len(entries)), 0.0
	for i, e := range entries {
		weights[i] = e.weights[t.stem]
		for _, synonym := range t.synonyms {
			weights[i] = max(weights[i], bySynonym*e.weights[synonym])
		}
		spread += weights[i]
	}
	rarity := math.Log(1 + float64(len(entries))/(spread+3))
	if verbs()[t.stem] != nil {
		rarity /= 2 // it has had its say in the method
	}
	for i, weight := range weights {
		scores[i] += weight * (rarity + anyWord) * t.weight
	}
}

// methodsMeant weighs the methods by the query's first verb. An unknown word
// before an article is taken for an order, and anything else for a question.
func methodsMeant(words []string, terms []term) map[string]float64 {
	if len(words) > 0 && slices.Contains(askers, words[0]) {
		return map[string]float64{http.MethodGet: 1}
	}
	hasObject := len(words) > 1 && !slices.Contains(filler, words[0]) && slices.Contains(articles, words[1])
	for i, t := range terms {
		switch methods := verbs()[t.stem]; {
		case methods != nil:
			return methods
		case i == 0 && (hasObject || t.weight == 1 && slices.Contains(stems(orders), t.stem)):
			return map[string]float64{http.MethodPost: 0.8, http.MethodPut: 0.8, http.MethodDelete: 0.3}
		}
	}
	return map[string]float64{http.MethodGet: 0.4}
}

// strays counts the parts of the path that the query says nothing of. A hint
// speaks for the path's last part.
func (e entry) strays(terms []term) float64 {
	mentioned := func(stems []string) bool {
		return slices.ContainsFunc(terms, func(t term) bool { return slices.ContainsFunc(stems, t.matches) })
	}
	var strays float64
	for i, part := range e.parts {
		switch {
		case mentioned(part):
		case mentioned(e.hints) && i == len(e.parts)-1:
			strays += 0.3
		default:
			strays++
		}
	}
	return strays
}

var index = sync.OnceValue(func() []entry {
	hinted := map[string][]string{}
	for pattern, hint := range hints {
		for _, shape := range expand(pattern) {
			hinted[shape] = append(hinted[shape], stems(hint)...)
		}
	}
	entries := make([]entry, len(table()))
	for i, e := range table() {
		entries[i] = newEntry(e, hinted[e.shape()])
	}
	return entries
})

func newEntry(e *Endpoint, hints []string) entry {
	en := entry{Endpoint: e, weights: map[string]float64{}, hints: hints}
	en.family = e.Method + " " + strings.Replace(strings.TrimSuffix(strings.TrimPrefix(e.shape(), e.Method), "/*"), "/lxc", "/qemu", 1)
	add := func(weight float64, stems []string) {
		for _, s := range stems {
			en.weights[s] = max(en.weights[s], weight)
		}
	}
	at, last := routes(), []string(nil)
	for i, segment := range e.segments {
		if _, ok := placeholder(segment); ok {
			at = at.wild
			continue
		}
		at, last = at.named[segment], stems(strings.TrimPrefix(segment, "get-"))
		switch {
		case i == 0 && e.under(nodePath) && len(e.segments) > 3 && (e.segments[2] == "qemu" || e.segments[2] == "lxc"):
			add(inParams, last) // a guest's node is only its address
		case i == 0 && len(e.segments) > 1 && slices.Contains([]string{"access", "cluster", "nodes"}, segment):
			add(inPath, last)
		default:
			add(inPath, last)
			en.parts = append(en.parts, last)
		}
	}
	add(inLastSegment, last)
	add(inHint, hints)
	add(inAction, stems(string(e.Action)))
	for _, p := range e.Params() {
		if !p.InPath {
			add(inParams, stems(p.Name))
			add(inValues, stems(strings.Join(slices.Concat(p.Keys, p.Enum), " ")))
		}
	}
	if e.Method == http.MethodGet && at.named != nil && hints == nil && (len(at.endpoints) == 1 || e.segments[len(e.segments)-1] == "{vmid}") {
		en.bias = -mereIndex
	}
	return en
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// stems splits text into the stems of its words, less numbers and filler.
func stems(text string) []string {
	var stems []string
	for _, word := range words(text) {
		if word = strings.TrimRight(word, "0123456789"); len(word) > 1 && !slices.Contains(filler, word) {
			stems = append(stems, stem(word))
		}
	}
	return stems
}

// stem makes the forms of a word alike: migrate, migrating and migrations are
// all "migrat".
func stem(word string) string {
	const shortest = 3
	if slices.Contains(unstemmed, word) {
		return word
	}
	for _, endings := range [][]string{{"ies", "s"}, {"ing", "ion", "ed"}, {"e", "y"}} {
		for _, ending := range endings {
			rest, ok := strings.CutSuffix(word, ending)
			if ok && len(rest) >= shortest && (ending != "s" || !strings.HasSuffix(rest, "s")) {
				word = rest
				break
			}
		}
	}
	if n := len(word); n > shortest && word[n-1] == word[n-2] {
		return word[:n-1] // stopp(ing)
	}
	return word
}

var synonymsOf = sync.OnceValue(func() map[string][]string {
	byStem := map[string][]string{}
	for _, line := range synonyms {
		words, meanings, oneWay := strings.Cut(line, ">")
		if !oneWay {
			meanings = words
		}
		for _, s := range stems(words) {
			byStem[s] = append(byStem[s], stems(meanings)...)
		}
	}
	return byStem
})

var verbs = sync.OnceValue(func() map[string]map[string]float64 {
	byStem := map[string]map[string]float64{}
	for words, methods := range verbMethods {
		for _, s := range stems(words) {
			byStem[s] = methods
		}
	}
	return byStem
})
