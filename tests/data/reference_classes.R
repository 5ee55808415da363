# Simulates studies whose classes differ by method, and writes what R's mixed model finds in them:
#   Rscript reference_classes.R SEED FOLDER
# Each has 60 players, who answer 16 of each method's questions; a concept has two questions.
suppressMessages({ library(lmerTest); library(jsonlite) })
args <- commandArgs(TRUE)
set.seed(as.integer(args[1]))

simulate_study <- function(concepts_by_class) {
  classes <- length(concepts_by_class)
  class_of <- rep(seq_len(classes), 2 * concepts_by_class)
  size <- length(class_of)
  pool <- data.frame(method = rep(c("abc", "craft"), each = size), class = class_of,
                     concept = rep(seq_len(size), each = 2), question = seq_len(2 * size))
  pool$ease <- ifelse(pool$method == "abc", 1.7, 1.1) + rnorm(classes, sd = 0.4)[pool$class] +
    rnorm(2 * classes, sd = 0.7)[interaction(pool$method, pool$class)] +
    rnorm(size, sd = 0.5)[pool$concept] + rnorm(2 * size, sd = 0.3)
  do.call(rbind, lapply(1:60, function(player) {
    slots <- order(ave(runif(size), class_of, FUN = function(x) (rank(x) - 0.5) / length(x)))[1:16]
    game <- pool[c(slots, size + slots), ]
    skill <- rnorm(1, sd = 0.5) + rnorm(2, sd = 0.3)[factor(game$method)]
    data.frame(participant = player, game[c("method", "class", "concept", "question")],
               score = rbinom(32, 1, plogis(game$ease + skill)))
  }))
}

studies <- list(equal = rep(4, 8), unequal = c(3, 3, 4, 4, 6, 8))
expected <- list()
for (name in names(studies)) {
  answers <- simulate_study(studies[[name]])
  write.csv(answers, file.path(args[2], paste0("classes-", name, ".csv")), row.names = FALSE, quote = FALSE)
  answers$is_abc <- (answers$method == "abc") - 0.5
  mixed <- lmer(100 * score ~ is_abc + (1 + is_abc || participant) + (1 + is_abc || class) +
                  (1 | concept) + (1 | question), answers)
  means <- 100 * tapply(answers$score, answers[c("class", "method")], mean)
  plain <- t.test(means[, "abc"], means[, "craft"], paired = TRUE)
  expected[[name]] <- list(
    mixed_model = as.list(setNames(coef(summary(mixed))[2, ], c("difference", "se", "df", "t", "p"))),
    t_test = list(difference = plain$estimate[[1]], se = plain$stderr, df = plain$parameter[[1]], p = plain$p.value)
  )
}
write_json(expected, file.path(args[2], "expected_classes.json"), auto_unbox = TRUE, digits = I(12), pretty = TRUE)
