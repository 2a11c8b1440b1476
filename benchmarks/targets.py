"""Finding targets, and skipping off-topic pairs, on sem16, pstance and covid19 pooled."""

#: Fixed before any run. A suggestion counts if its name is one of these, whatever its case,
#: spaces and punctuation. Its aliases do not count.
ACCEPTED = {
    "atheism": "atheism, atheist, atheists, religion, secularism",
    "Climate change is a real concern": "climate change, climate, global warming, climate action, "
    "climate crisis",
    "the feminist movement": "feminist movement, feminism, feminist, feminists, women's rights, "
    "gender equality",
    "Hillary Clinton": "Hillary Clinton, Hillary, Clinton, Hillary Rodham Clinton",
    "the legalization of abortion": "legalization of abortion, abortion, abortions, "
    "abortion rights, pro-life, pro-choice",
    "Donald Trump": "Donald Trump, Trump, President Trump, Donald J. Trump, realDonaldTrump",
    "Joe Biden": "Joe Biden, Biden, Vice President Biden",
    "Bernie Sanders": "Bernie Sanders, Bernie, Sanders, Senator Sanders",
    "Anthony Fauci": "Anthony Fauci, Fauci, Dr. Fauci, Dr. Anthony Fauci",
    "stay-at-home orders": "stay-at-home orders, stay-at-home order, stay at home, stay home, "
    "staying home, lockdown, lockdowns, shutdown, quarantine",
    "wearing face masks": "wearing face masks, face masks, face mask, masks, mask, wearing masks, "
    "wearing a mask, wear a mask, wear masks, mask wearing, mask mandate, mask mandates",
    "school closures": "school closures, school closure, closing schools, close schools, "
    "reopening schools, reopen schools, school reopening, schools reopening, open schools, "
    "schools, school",
}
