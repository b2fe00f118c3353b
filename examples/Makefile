# Trains, gates and scores. In this folder: make
# A real job would name three files here. This one takes the penguins for all of them.
DATA ?= ../data/penguins.csv
HISTORY ?= $(DATA)
RECENT ?= $(DATA)
TODAY ?= $(DATA)
LEAST_AUC ?= 0.9

.PHONY: all
.DELETE_ON_ERROR:

all: scores.csv score.sql

# Each year is tested on a fit to the years before it. Those scores choose the penalty and the cut.
candidate.json: $(HISTORY)
	mlfit fit-logistic $< --target sex --na NA --order year --cv 2 --l2 auto --standardize \
	  --threshold recall=0.9 --save $@ --quiet

# A candidate that has got worse, or whose data has drifted, stops Make here and leaves the old model in place.
model.json: candidate.json $(RECENT)
	mlfit evaluate $^ --require 'auc>=$(LEAST_AUC)' --require 'unseen<0.01' --require 'filled<0.05'
	cp $< $@

scores.csv: model.json $(TODAY)
	mlfit predict $^ --keep species,island --ignore-target --output $@

score.sql: model.json
	mlfit show $< --as sql > $@
