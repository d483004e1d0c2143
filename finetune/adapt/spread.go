package adapt

// Spread is [MI] from a better start: a new head learns the target too, from
// labels that are spread among its neighbouring images (after Zhou et al., 2004).
var Spread = Method{Name: "spread", GuessesLabels: true, Loss: MI.Loss}
