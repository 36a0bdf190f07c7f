mod built_in;
mod fragments;
mod gameplans;
mod limits;
mod rules;
mod syntax;
