package testkit

import "math/rand/v2"

// Seeded returns a generator for each of so many cases. A failure names its case, which never changes.
func Seeded(cases int) func(yield func(int, *rand.Rand) bool) {
	return func(yield func(int, *rand.Rand) bool) {
		for seed := range cases {
			if !yield(seed, rand.New(rand.NewPCG(uint64(seed), 1))) {
				return
			}
		}
	}
}

// Mix joins up to so many pieces, each picked at random.
func Mix(random *rand.Rand, most int, pieces ...string) string {
	text := ""
	for range random.IntN(most + 1) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

// Chop cuts text at random bytes, into pieces of at most size.
func Chop(random *rand.Rand, text string, size int) []string {
	var pieces []string
	for text != "" {
		cut := 1 + random.IntN(min(size, len(text)))
		pieces, text = append(pieces, text[:cut]), text[cut:]
	}
	return pieces
}
