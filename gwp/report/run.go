package report

// A Run is all that a page shows. Parts with no data are left out. Shares are in percent.
type Run struct {
	Title string
	// Verdict is the outcome in a sentence or two. Warnings come before it, and Notes after the figures.
	Verdict         string
	Warnings, Notes []string

	// Models are the starting model, and then those that came of it.
	Models []Model
	// Phases are the stretches of training, and Loss and Accuracy have a value for each step.
	Phases         []Phase
	Loss, Accuracy []float32

	Layers []Layer
	// Classes are those of [Model.ClassTop1].
	Classes []Class
	// Domains are the images of [Features], and PointClasses names their labels.
	Domains      []Domain
	PointClasses []string
	// Grid is the accuracy of several ways to prune, at several rates.
	Grid []Series
	// Table has the figures behind it, after a row of titles.
	Table [][]string

	// Command is the program and arguments that repeat the run.
	Command []string
}

// A Model is the state of the network after some phase.
type Model struct {
	Name, Path string
	Step       int // how many were taken before it

	Top1, Agreement, OutputError *float64
	Zeros                        float64 // in the pruned layers
	Bytes, GzipBytes             int64

	// Histogram is the share of the pruned layers' weights in equal bins from -[Spread] to
	// [Spread] times the root mean square of their filter. Zeros are in no bin.
	Histogram []float64
	ClassTop1 []float64
	Features  *Features
}

// Spread is the reach of a histogram.
const Spread = 5

// A Phase is a stretch of training.
type Phase struct {
	Name  string
	Until int // the number of steps taken when it ends
}

// A Layer is one layer of the pruned model.
type Layer struct {
	Name           string
	Weights, Zeros int
	Pruned         bool
}

// A Class is one class of the images that accuracy was measured on.
type Class struct {
	Name   string
	Images int
}

// A Domain is a sample of a set of images.
type Domain struct {
	Name, Path string
	// Labels has the class of each sampled image, or -1.
	Labels []int
	// Total is the number of images that the sample was taken from.
	Total int
}

// Features describes what a model makes of the domains.
type Features struct {
	ADistance *float64 `json:"a_distance,omitempty"`
	// Silhouette is that of the classes among the features, and PlaneSilhouette in the Plane.
	Silhouette      float64 `json:"silhouette"`
	PlaneSilhouette float64 `json:"silhouette_in_tsne"`
	// Plane has the two t-SNE coordinates of each image, domain by domain.
	Plane [][]float32 `json:"-"`
}

// A Series is the top-1 accuracy of one way to prune at each of some rates.
type Series struct {
	Name        string
	Rates, Top1 []float64
}
